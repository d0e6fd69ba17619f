"""Other projects' readers, which judge the files that we write."""
