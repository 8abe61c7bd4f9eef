"""Azure's services: sign-in, Key Vault, Logic Apps and Foundry's toolbox."""
