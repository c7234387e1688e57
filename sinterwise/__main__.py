from sinterwise.cli.main import main

main()
