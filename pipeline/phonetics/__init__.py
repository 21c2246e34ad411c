"""How errors sound: pronunciations, the POWER alignment, and the likely cause of each error."""
