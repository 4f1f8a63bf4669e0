"""What each job can be told, as frozen dataclasses whose fields are its keywords and its flags.

They hold what the user gave, which the job then checks. The help reads them, so they import
nothing that is slow to load.
"""
