"""The Foldwise service: specs, planning, storage, the API and the command."""
