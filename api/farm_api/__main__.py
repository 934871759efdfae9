from farm_api.cli import main

main()
