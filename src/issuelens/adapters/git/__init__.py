"""Git over HTTP, with Dulwich. Nothing is checked out here, so there is no hook or filter to run."""
