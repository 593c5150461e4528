from schedcal.cli import main

main()
