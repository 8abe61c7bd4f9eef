"""What goes to a model beside its prompt, and what comes back: attachments, tools' results and verdicts."""
