"""Pure functions from results to HTML and SVG. Every word and name that they are given is escaped."""
