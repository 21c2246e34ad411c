from werwatch.cli import main

main()
