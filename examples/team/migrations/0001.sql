CREATE TABLE orders (id integer PRIMARY KEY, cents integer NOT NULL);
