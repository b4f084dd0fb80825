# Fails if two files define a type of one name in one namespace. The linker would silently keep one
# of their destructors for both.
FNR == 1 { depth = 0 }
/^namespace .*\{$/ { spaces[++depth] = $2 == "{" ? FILENAME : $2 }
/^\}  \/\/ namespace/ { --depth }
depth > 0 && /^(struct|class) [A-Za-z0-9_]+( final)?( : .*)? \{/ {
  name = $2
  for (i = depth; i > 0; --i) name = spaces[i] "::" name
  if (name in first && first[name] != FILENAME) {
    print name, "is defined in both", first[name], "and", FILENAME
    status = 1
  }
  first[name] = FILENAME
}
END { exit status }
