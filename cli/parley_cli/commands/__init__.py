"""The commands. Each imports its work when it runs, so that no command pays for another's libraries."""
