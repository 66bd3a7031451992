from roadwatch.cli.main import main

main()
