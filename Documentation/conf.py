# SPDX-License-Identifier: GPL-2.0
# Settings for Sphinx; see "make docs".

project: str = "dpuscope"
author: str = "dpuscope maintainers"
highlight_language: str = "none"
nitpicky: bool = True
html_show_copyright: bool = False
# The manual is full of options, whose two dashes must not become one.
smartquotes: bool = False
