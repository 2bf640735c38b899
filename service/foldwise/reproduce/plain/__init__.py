"""The functions that are copied into a script, each only if the script uses it.

They use nothing else of Foldwise, and their comments are for the script's reader.
"""
