"""What users see: the diagnosis, its wording, tables and trimmed traces."""
