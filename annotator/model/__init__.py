"""Types and rules that everything else is built on.

The packages hold the study's concepts. The modules beside them serve all of those:
Text: text, escapes, matching, terms, secrets.
What is stored or printed: identity, checks, validation, shape, trials.
What a user names: paths, servers, templates, bundled.
Plumbing: errors, progress, grouping, memo.
"""
