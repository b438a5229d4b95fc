# SPDX-License-Identifier: GPL-2.0
# Prints "COMMAND .PATH = TYPE|..." for each field in files named COMMAND.json or COMMAND.N.json.

def kind: if type == "number" and . == floor then "integer" else type end;

# The keys of "totals" are the names of counters.
def fields($path):
	(select($path != "") | [$path, kind]),
	if type == "array" then
		.[] | fields("\($path)[]")
	elif type == "object" then
		to_entries[] | (if $path | endswith(".totals") then "*" else .key end) as $key |
		.value | fields("\($path).\($key)")
	else
		empty
	end;

[inputs | (input_filename | split(".")[0]) as $command | fields("") | .[0] |= "\($command) \(.)"]
| group_by(.[0])[]
| "\(.[0][0]) = \(map(.[1]) | unique | if index("number") then . - ["integer"] else . end | join("|"))"
