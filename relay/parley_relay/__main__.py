from parley_relay.main import main

main()
