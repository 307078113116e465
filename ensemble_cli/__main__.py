from ensemble_cli.cli.main import main

main()
