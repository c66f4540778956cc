"""What any importer needs. It names operators; a session's passes remove the detours."""
