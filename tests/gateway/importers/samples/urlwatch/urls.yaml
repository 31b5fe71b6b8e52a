filter:
- element-by-id: product
- html2text
- grepi: (?i)updated
- strip
kind: url
max_tries: 3
name: Kettle
url: http://127.0.0.1:8765/shop.html
---
cookies:
  session: sample-cookie-456
data:
  all: 1
  q: a b
filter:
- jq:
    query: .components[].state
headers:
  X-Api-Key: sample-key-123
kind: url
name: Status
url: http://127.0.0.1:8765/status.json
---
diff_filter:
- grep: ^[@+]
filter:
- xpath: //div[@id='product']/p
- html2text: re
- grep: EUR
- sort
ignore_connection_errors: true
kind: url
name: Prices
url: http://127.0.0.1:8765/shop.html#2
---
filter:
- css:
    exclude: .ad
    selector: '#product'
- html2text
- shellpipe: tr a-z A-Z
kind: url
name: Without ads
url: http://127.0.0.1:8765/shop.html#3
---
command: echo hello
filter:
- shellpipe: tr a-z A-Z
kind: shell
name: Greeting
---
enabled: false
filter: css:.stock,html2text
kind: browser
name: Rendered
navigate: http://127.0.0.1:8765/shop.html?js
wait_for: '#product'
---
kind: url
url: http://127.0.0.1:8765/feed.xml
