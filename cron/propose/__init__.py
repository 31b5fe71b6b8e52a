"""From looks at a source and a wish to the options that watch it. Start with `proposer`."""
