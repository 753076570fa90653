"""Spoken answers: from the microphone to a file, and from the file to text."""
