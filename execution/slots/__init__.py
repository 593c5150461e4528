"""What is due, and when: the one answer that the sniffer, the night run and every page share."""
