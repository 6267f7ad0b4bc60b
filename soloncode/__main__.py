from soloncode.cli import main

main()
