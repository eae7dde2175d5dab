"""The ``upf-book`` command, and in `upf.builder.page` the helpers that chapters call."""
