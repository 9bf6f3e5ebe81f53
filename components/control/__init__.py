"""Control flow: starting, ending, forking, joining and repeating."""
