"""The session manager: carries out the effects that `decide` lists. It decides nothing itself."""
