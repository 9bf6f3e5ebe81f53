from jobflow.cli import main

main()
