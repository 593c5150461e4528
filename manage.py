#!/usr/bin/env python3
from schedcal.cli import main

if __name__ == "__main__":
    main()
