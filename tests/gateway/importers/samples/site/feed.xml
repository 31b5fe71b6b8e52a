<?xml version="1.0"?><rss version="2.0"><channel><title>News</title><link>http://127.0.0.1:8765/</link><item><guid>1</guid><title>First</title></item></channel></rss>
