from powervars.cli import main

main()
