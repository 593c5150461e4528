"""MariaDB and MySQL as a source. Django loads `base` as a database backend."""
