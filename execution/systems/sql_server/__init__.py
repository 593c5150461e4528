"""Microsoft SQL Server as a source. Django loads `base` as a database backend."""
