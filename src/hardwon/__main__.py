from hardwon.cli import main

main()
