check-database:
  description: Try to connect to the database from the application's container.
  additionalProperties: false
