from duma.main import main

main()
