"""Keys and addresses in what leaves a study: finding them, counting them and replacing them."""
