from factored_nmt.cli.main import main

if __name__ == "__main__":
    main()
