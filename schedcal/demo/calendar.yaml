site:
  night_window: 22:00-05:00
  engine_starts_night: true
  holidays: DE-HH

companies:
  - {code: DE01, name: Demo Trading Hamburg}
  - {code: DK01, name: Demo Trading Aarhus}

categories:
  - {code: A, name: Main}
  - {code: B, name: Evaluations}

entries:
  - code: period
    name: Open the statistics period
    category: A
    sequence: 10
    leading: true
    companies: all
    schedules: [{daily: {}}]
    steps:
      - name: Open the month
        action: sql
        with:
          source: erp
          sql: insert or ignore into period (month, company) values (substr(%(date)s, 1, 7), %(company)s)

  - code: rates
    name: Import the currency table
    category: A
    sequence: 20
    leading: true
    safe_to_repeat: true
    schedules: [{daily: {}}]
    steps:
      - {name: Fetch the rates, action: python, with: {function: fetch_rates}}

  - code: post-calculation
    name: Post-calculate customer orders
    category: A
    sequence: 30
    companies: all
    needs: [rates]
    schedules: [{daily: {}}]
    steps:
      - name: Revenue and margin in euros
        action: sql
        with:
          source: erp
          sql: |
            update sales_order set (revenue, margin) = (
              select round(sum(quantity * price / per_euro), 2), round(sum(quantity * (price / per_euro - cost)), 2)
              from order_line
                join article on article.id = article
                join customer on customer.id = sales_order.customer
                join rate on rate.currency = customer.currency and rate.day = %(date)s
              where order_line.sales_order = sales_order.id)
            where company = %(company)s and day <= %(date)s and revenue is null

  - code: statistics
    name: Daily sales statistics
    category: B
    sequence: 40
    companies: all
    needs: [post-calculation]
    schedules: [{daily: {}}]
    steps:
      - name: Sum by day
        action: sql
        with:
          source: erp
          sql: |
            insert or replace into daily_sales
              select day, company, count(*), round(sum(revenue), 2) from sales_order
              where company = %(company)s and day <= %(date)s group by day

  - code: closing
    name: Month-end closing
    category: A
    sequence: 90
    companies: all
    needs: [post-calculation]
    lock: ledger
    once_per: month
    schedules: [{monthly: {workday: -1}}]
    notes: [Accounting needs the closed period by 8 on the next working day.]
    steps:
      - name: Close the period
        action: sql
        with:
          source: erp
          sql: |
            update period set closed_on = %(date)s, revenue = (
              select round(sum(revenue), 2) from sales_order where company = period.company and day like month || '%')
            where company = %(company)s and month = substr(%(date)s, 1, 7)

  - code: web-orders
    name: Collect orders from the web shop
    category: A
    schedules: [{every: 5min}, {startup: {}}]
    steps:
      - {name: Collect, action: python, with: {function: collect_web_orders, args: {most: 2}}}

  - code: stock-check
    name: Check the stock
    category: B
    schedules: [{daily: {at: "06:30"}, on_holiday: skip}]
    steps:
      - name: Count what runs low
        action: script
        with:
          source: |
            with job.source("erp").cursor() as cursor:
                cursor.execute("select name, stock, minimum from article where stock < minimum order by name")
                low = cursor.fetchall()
            job.count("low", len(low))
            if not low:
                job.finish("Everything is in stock.")
            for name, stock, minimum in low:
                job.log(f"{name}: {stock} of at least {minimum}")

  - code: archive
    name: Archive the business database
    category: A
    sequence: 95
    schedules: [{weekly: {weekdays: [sun]}}]
    steps:
      - name: Pack
        action: command
        with: {run: 'mkdir -p archive && gzip -c erp.sqlite > "archive/erp-$SCHEDCAL_DATE.gz"'}
      - name: Verify
        action: command
        with: {run: 'gzip -tv "archive/erp-$SCHEDCAL_DATE.gz"'}
