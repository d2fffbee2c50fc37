"""One module a page, each with a `show` function that `web.navigation` registers."""
