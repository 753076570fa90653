from mockdiscord.demo.main import main

main()
