"""Durable jobs. Our ledger says what each job is and how it stands; DBOS decides which node runs it, and when."""
