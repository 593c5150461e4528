"""Other systems: business databases, mail servers, printers and web services."""
