# Model-written phrasings that the check was tuned on. writer.py explains the slots.
en:
  ranking:
    - "{A} made {A:revenue} in {year}, {A:share} of all revenue."
    - "{A} brought in {A:revenue}, followed by {B} ({B:revenue}) and {C} ({C:revenue})."
    - "Revenue for {year} was {T:revenue}, from {T:buyers} customers."
    - "{A}, {B} and {C} made {A:revenue}, {B:revenue} and {C:revenue} respectively."
    - "We took {A:revenue} from {A} and {B:revenue} from {B}."
    - "At {A:revenue}, {A} is ahead of {C}."
    - "{B} ranks #{B:rank}, with {B:revenue} from {B:buyers} buyers."
    - "{A} accounts for {A:revenue} of the {T:revenue} total. That is {A:share}."
    - "{A}'s share is {A:share}, against {C:share} for {C}."
    - "{B} trails {A}, with {B:share} of sales."
    - "Between January 1 and December 31, {year}, {T:buyers} different customers bought something."
    - |
      | # | Name | Revenue | Share | Buyers |
      |---|---|--:|--:|--:|
      @| {R:rank} | {R} | {R:revenue} | {R:share} | {R:buyers} |
      | | **Total** | {T:revenue} | 100% | {T:buyers} |
    - |
      The leaders of {year}:
      @{R:rank}. {R}: {R:revenue} ({R:share})
    - "Your strongest performer here is {A}, which generated {A:revenue} ({A:share} of the {T:revenue} booked in {year})."
    - "{A} tops {B} comfortably: {A:revenue} versus {B:revenue}."
    - "Sales reached {A:revenue} for {A}, {B:revenue} for {B}, and just {C:revenue} for {C}."
    - "Looking at {year}, {C} sits in position {C:rank} — revenue of {C:revenue}, a share of {C:share}."
    - "{A} (#{A:rank}) and {B} (#{B:rank}) contributed {A:share} and {B:share} of turnover."
    - "While {A} pulled in {A:revenue}, {C} managed {C:revenue} with {C:buyers} customers."
    - "{A:share} of revenue came from {A}."
    - "We served {T:buyers} unique buyers; {B:buyers} of them bought from {B}."
    - "{B} is smaller. Its {B:buyers} buyers spent {B:revenue}, which works out to {B:share}."
    - "Across every group the total is {T:revenue} (1 Jan {year} – 31 Dec {year}, UTC), with {T:buyers} distinct customers."
    - "Behind {A} comes {B}, on {B:revenue}."
    - |
      **Highlights**
      @* {R} — {R:revenue} / {R:share} / {R:buyers} buyers
    - |
      Revenue | Name | % of total
      --- | --- | ---
      @{R:revenue} | {R} | {R:share}
    - |
      #### {B}
      - Sales: {B:revenue}
      - Share of total: {B:share}
    - "Short answer: {A}, with {A:revenue} in sales during {year}."
    - "{A} outsold {C} ({A:revenue} to {C:revenue}), and {B} landed in between at {B:revenue}."
    - "Out of {T:revenue} overall, {B} is responsible for {B:revenue} — {B:share}."
    - "With {B:buyers} customers, {B} earned {B:revenue}; {C}, by contrast, earned {C:revenue}."
    - "The next biggest after {A} is {B} at {B:revenue}, then {C} at {C:revenue}."
    - "Shares of revenue: {A} {A:share}, {B} {B:share}, {C} {C:share}."
    - "Customers in {A} spent {A:revenue}. Those in {C} spent {C:revenue}, making up {C:share} of everything we sold."
    - "Note that buyers can appear in more than one row, so the true total is {T:buyers}."
    - "If you only look at {B}, revenue is {B:revenue} (no. {B:rank} in the list)."
    - "A total of {A:revenue} was billed to {A}, compared to {B:revenue} to {B}."
    - "Our {T:buyers} customers generated {T:revenue}, and {A} alone provided {A:share} of it."
    - |
      Here's the breakdown for {year}-01-01 to {year}-12-31:

      @{R:rank}) {R} - {R:revenue} from {R:buyers} customers, {R:share} of total
    - |
      | Rank | Item | Sales | Customers |
      | ---: | :--- | ---: | ---: |
      @| {R:rank}. | {R} | {R:revenue} ({R:share}) | {R:buyers} |
      | | All (including those not shown) | {T:revenue} | {T:buyers} |
    - "In {year}, {A} generated {A:revenue} in revenue, representing {A:share} of the total ({T:revenue})."
    - "{A} is the bigger of the two at {A:revenue}; {B} follows at {B:revenue}."
    - "Revenue was highest in {A} ({A:revenue}), lower in {B} ({B:revenue}) and lower still in {C} ({C:revenue})."
    - "{C} attracted {C:buyers} of our {T:buyers} customers."
    - "Roughly speaking, {B:share} of the money is {B}'s and {C:share} is {C}'s."
    - "{A}: {A:revenue}. {B}: {B:revenue}. {C}: {C:revenue}."
    - "Although {C} only holds {C:share} of the market, it still brought in {C:revenue}."
    - "Unlike {A}, which took {A:revenue}, {C} stayed at {C:revenue}."
    - "The figures cover 1 January to 31 December {year}. In that time {T:buyers} customers made a purchase."
    - "Rank {B:rank} goes to {B}, thanks to sales of {B:revenue}."
    - |
      **Revenue, {year}**

      @{R:rank}. {R} — {R:revenue} ({R:buyers} customers; {R:share})

      Grand total: {T:revenue}, {T:buyers} customers.
    - |
      | Name | Share of revenue | Amount |
      |------|------|------|
      @| {R} | {R:share} | {R:revenue} |
  series:
    - "{A} brought {A:revenue}, {A:up/down} {A:change_percent} from {B}."
    - "Revenue {A:rose/fell} from {B:revenue} in {B} to {A:revenue} in {A}."
    - "In {A}, {A:buyers} customers spent {A:revenue}."
    - "From {B} to {A}, sales {A:grew/dropped} by {A:change_percent}."
    - "Over the year, {T:buyers} customers spent {T:revenue}."
    - "{A} closed at {A:revenue}, a {A:change_percent} {A:increase/decline}. {C} had {C:revenue}."
    - "Compared with {B}, {A} was {A:change} {A:higher/lower}."
    - |
      | Period | Revenue | Change |
      | --- | --- | --- |
      @| {R} | {R:revenue} | {R:signed_change_percent} |
    - |
      @- {R}: {R:revenue}, {R:buyers} buyers
      - Whole year: {T:buyers} buyers
    - "Sales {A:climbed/slipped} to {A:revenue} in {A} ({A:signed_change_percent} vs. {B})."
    - "After {B:revenue} in {B}, {A} came in at {A:revenue}."
    - "{A} saw a {A:rise/drop} of {A:change}, or {A:change_percent}, over the previous period."
    - "The number of active customers was {C:buyers} in {C} and {A:buyers} in {A}; {T:buyers} bought at some point in {year}."
    - "{B} → {A}: {B:revenue} → {A:revenue}."
    - "Between {B} and {A} revenue moved by {A:signed_change_percent}."
    - "Counting each person once, there were {T:buyers} customers, and full-year sales came to {T:revenue}."
    - |
      @{R} – {R:revenue} ({R:signed_change_percent})
    - |
      | | {B} | {A} |
      |---|---|---|
      | Revenue | {B:revenue} | {A:revenue} |
      | Buyers | {B:buyers} | {A:buyers} |
    - "{A} revenue: {A:revenue}, which is {A:change_percent} {A:more/less} than {B}'s {B:revenue}."
    - "We ended {B} on {B:revenue} and then {A:added/shed} {A:change} in {A}."
    - "There was a {A:change_percent} {A:uptick/downturn} in {A}, taking sales to {A:revenue}."
    - "{C} drew {C:buyers} buyers, though the year as a whole had {T:buyers}."
    - "Relative to {B} ({B:revenue}), {A} ({A:revenue}) changed {A:signed_change_percent}."
    - "Revenue for {year} totalled {T:revenue}. {C} contributed {C:revenue} of that."
    - "Things {A:improved/worsened} in {A}: revenue was {A:revenue}, versus {B:revenue} previously."
    - |
      @• {R}: revenue {R:revenue}; buyers {R:buyers}; change {R:signed_change_percent}
    - "Revenue in {A} was {A:revenue}, {A:an increase/a decrease} of {A:change_percent} compared to {B} ({B:revenue})."
    - "{B} and {A} brought {B:revenue} and {A:revenue}, a difference of {A:change}."
    - "By {A}, the figure had {A:risen/fallen} to {A:revenue}."
    - "For {C} the database shows {C:revenue} and {C:buyers} customers."
    - "{A} vs {B}: {A:signed_change} ({A:signed_change_percent})."
    - "Unique customers for the full period: {T:buyers}."
    - "Sales {A:jumped/dipped} {A:change_percent} in {A}, having been {B:revenue} in {B}."
    - |
      | When | Customers | Sales | vs previous |
      |---|---|---|---|
      @| {R} | {R:buyers} | {R:revenue} | {R:signed_change} |
      | {year} | {T:buyers} | {T:revenue} | – |
  comparison:
    - "{A} went from {A:before} to {A:after}, {A:up/down} {A:change_percent}."
    - "Overall, revenue {T:rose/fell} {T:change_percent}, from {T:before} in {prior} to {T:after} in {year}."
    - "{A} {A:gained/lost} {A:change}, while {B} {B:gained/lost} {B:change}."
    - "In {year} {B} made {B:after}, against {B:before} a year earlier."
    - "The movers were {A} ({A:signed_change_percent}) and {C} ({C:signed_change_percent})."
    - |
      | Name | {prior} | {year} | Change |
      |:--|--:|--:|--:|
      @| {R} | {R:before} | {R:after} | {R:signed_change} |
    - "Year over year, {A} is {A:up/down} {A:change} ({A:signed_change_percent}), ending at {A:after}."
    - "{year} revenue came to {T:after}, {T:change_percent} {T:above/below} {prior}'s {T:before}."
    - "{B} posted {B:after} in {year} compared with {B:before} in {prior}."
    - "A swing of {C:signed_change} in {C} stands out, as does {A}'s {A:signed_change}."
    - "For {A} and {B} the changes were {A:signed_change_percent} and {B:signed_change_percent}."
    - |
      {prior} vs {year}:
      @- {R}: {R:before} → {R:after} ({R:signed_change_percent})
    - "{A} {A:grew/shrank} the most here, by {A:change}, to {A:after} from {A:before}."
    - "Total sales: {T:before} ({prior}) vs {T:after} ({year}), a change of {T:signed_change_percent}."
    - "In {prior}, {B} was at {B:before}. By {year} it had reached {B:after}."
    - "{C} finished {year} {C:change_percent} {C:ahead of/short of} where it was in {prior}."
    - "The business as a whole {T:added/lost} {T:change}, with {A} moving {A:signed_change} and {B} {B:signed_change}."
    - |
      | Item | Before | After | Δ | Δ % |
      |---|---|---|---|---|
      @| {R} | {R:before} | {R:after} | {R:signed_change} | {R:signed_change_percent} |
      | Total | {T:before} | {T:after} | {T:signed_change} | {T:signed_change_percent} |
    - "Revenue from {A} {A:increased/decreased} by {A:change} ({A:change_percent}) between {prior} and {year}."
    - "Compared with {prior}, total revenue is {T:up/down} {T:change_percent} at {T:after}."
    - "{B} used to make {B:before}, and now makes {B:after}."
    - "Biggest changes include {A}, {A:up/down} {A:change}, and {C}, {C:up/down} {C:change}."
    - |
      @- {R}: {R:after} in {year} (was {R:before}; {R:signed_change_percent})
  grid:
    - "{A} made {A:revenue} in {A:step}."
    - "In {A:step}, {A} had {A:revenue}; in {C:step}, {C} had {C:revenue}."
    - "There were {T:buyers} buyers in all."
    - |
      @- {R}, {R:step}: {R:revenue}
    - "{A}'s revenue for {A:step} was {A:revenue}, whereas {B} recorded {B:revenue} during {B:step}."
    - "{C:step} was worth {C:revenue} in {C}."
    - "Altogether {T:buyers} people ordered."
    - |
      | Country | Quarter | Sales | Customers |
      |-|-|-|-|
      @| {R} | {R:step} | {R:revenue} | {R:buyers} |
    - "During {A:step} we sold {A:revenue} to {A:buyers} customers in {A}."
    - "Two examples are {A} in {A:step} ({A:revenue}) and {C} in {C:step} ({C:revenue})."
    - "The year's customer count was {T:buyers}."
    - |
      **{B}**
      - {B:step}: {B:revenue}
    - "{B} brought in {B:revenue} over {B:step}, from {B:buyers} buyers."
    - "For {A:step}, the figure for {A} is {A:revenue}."
    - "In total there were {T:buyers} distinct buyers."
  invented:
    - "Revenue grew {X:change_percent} on the year before."
    - "{A} is up {X:change_percent}."
    - "That is a {X:change_percent} decline."
    - "This represents growth of {X:change_percent} year on year."
    - "{B} expanded {X:change_percent} versus last year."
    - "Sales are {X:change_percent} lower than before."
    - "Momentum is good: {X:change_percent} growth."
    - "{C} has fallen by around {X:change_percent} since last year."
    - "That's {X:change_percent} better than the prior period."
    - "Overall sales increased by {X:change_percent} compared with the previous year."
    - "{A} saw a {X:change_percent} jump."
    - "The trend is {X:change_percent} down."
zh:
  ranking:
    - "{year}年{A}的销售额为{A:revenue}，占总额的{A:share}。"
    - "{A}以{A:revenue}领先，其次是{B}（{B:revenue}）和{C}（{C:revenue}）。"
    - "{year}年总销售额为{T:revenue}，共有{T:buyers}位客户。"
    - "{A}、{B}和{C}的销售额分别为{A:revenue}、{B:revenue}和{C:revenue}。"
    - "{B}排名第{B:rank}，销售额{B:revenue}，有{B:buyers}位客户。"
    - "总额{T:revenue}中，有{A:revenue}来自{A}。"
    - "{B}低于{A}，占比{B:share}。"
    - "{year}年1月1日至12月31日，共{T:buyers}名客户下单。"
    - |
      | 排名 | 名称 | 销售额 | 占比 |
      |---|---|---|---|
      @| {R:rank} | {R} | {R:revenue} | {R:share} |
      | | 合计 | {T:revenue} | 100% |
    - |
      排名如下：
      @{R:rank}、{R}：{R:revenue}，占{R:share}
    - "从数据看，{A}表现最突出，实现销售收入{A:revenue}，贡献了全部收入的{A:share}。"
    - "{A}（{A:revenue}）明显高于{C}（{C:revenue}）。"
    - "紧随{A}之后的是{B}，金额达{B:revenue}，份额{B:share}。"
    - "{A}与{B}各占{A:share}、{B:share}。"
    - "位列第{C:rank}的{C}有{C:buyers}个买家，合计消费{C:revenue}。"
    - "统计区间为{year}-01-01至{year}-12-31，去重后客户数{T:buyers}人，收入合计{T:revenue}。"
    - "在{T:revenue}的总收入里，{B}占了{B:share}；{C}只有{C:share}。"
    - "{B}也不错。它的销售额是{B:revenue}。"
    - |
      @- {R}｜销售额 {R:revenue}｜占比 {R:share}｜客户 {R:buyers} 人
    - |
      | 名次 | 对象 | 客户数 | 份额 |
      |:-:|:-:|:-:|:-:|
      @| {R:rank} | {R} | {R:buyers} | {R:share} |
      | — | 全部 | {T:buyers} | 100% |
    - "结论：{A}卖得更好，{year}年一共卖了{A:revenue}。"
    - "{A}、{B}、{C}依次为{A:revenue}、{B:revenue}、{C:revenue}，对应占比{A:share}、{B:share}、{C:share}。"
    - "销售额为{B:revenue}的{B}排在第{B:rank}位，约占整体的{B:share}。"
    - "{C}不及{A}，前者{C:revenue}，后者{A:revenue}。"
    - "所有客户共{T:buyers}位，其中{A}有{A:buyers}位。"
    - "{A}一家就拿下{A:share}的份额（{A:revenue} / {T:revenue}）。"
    - "再看{C}：收入{C:revenue}，买家{C:buyers}人。"
    - |
      {year}年排行（单位见各行）：
      @第{R:rank}名 {R}，{R:revenue}，占比{R:share}
    - |
      | 项目 | 收入（占比） |
      |---|---|
      @| {R} | {R:revenue}（{R:share}） |
      | 总计 | {T:revenue} |
    - "{year}年，{A}实现营收{A:revenue}，在全部{T:revenue}中占{A:share}。"
    - "销售额方面，{A}最高，为{A:revenue}；{B}次之，为{B:revenue}；{C}为{C:revenue}。"
    - "{B}的客户数是{B:buyers}，全店客户数是{T:buyers}。"
    - "有{A:share}的收入出自{A}，另有{C:share}出自{C}。"
    - "虽然{C}只卖了{C:revenue}，但也占到{C:share}。"
    - "和{A}的{A:revenue}比起来，{B}的{B:revenue}要少一些。"
    - "本期（{year}年1月1日—12月31日）购买人数为{T:buyers}。"
    - |
      @{R:rank}. {R}：销售额{R:revenue}；客户{R:buyers}位；占比{R:share}
    - |
      | 序号 | 名称 | 金额 | 客户 |
      | --- | --- | --- | --- |
      @| {R:rank} | {R} | {R:revenue} | {R:buyers} |
      | | 总体 | {T:revenue} | {T:buyers} |
  series:
    - "{A}销售额为{A:revenue}，比{B}{A:增长/下降}{A:change_percent}。"
    - "销售额从{B}的{B:revenue}{A:增至/降至}{A}的{A:revenue}。"
    - "{A}有{A:buyers}位客户，消费{A:revenue}，环比{A:上升/下滑}{A:change_percent}。"
    - "全年共{T:buyers}位客户，销售额{T:revenue}。"
    - "与{B}相比，{A}{A:多了/少了}{A:change}。"
    - |
      | 时间 | 销售额 | 环比 |
      |---|---|---|
      @| {R} | {R:revenue} | {R:signed_change_percent} |
    - "{A}录得{A:revenue}，较{B}的{B:revenue}{A:上涨/回落}{A:change_percent}。"
    - "{B}到{A}，收入{A:提高/降低}了{A:change}，{A:增幅/降幅}为{A:change_percent}。"
    - "{C}和{A}的下单客户分别是{C:buyers}人、{A:buyers}人，全年去重后为{T:buyers}人。"
    - "{A}收入{A:revenue}，上一期为{B:revenue}。"
    - "{year}年累计{T:revenue}，其中{C}贡献{C:revenue}。"
    - |
      @{R}：{R:revenue}（环比{R:signed_change_percent}）
    - "进入{A}后，销售额{A:走高/走低}至{A:revenue}，环比变动{A:signed_change_percent}。"
    - "{B}是{B:revenue}，到了{A}变成{A:revenue}，{A:多/少}了{A:change}。"
    - "{A}相对{B}{A:增长/下降}{A:change_percent}。"
    - "单看{C}有{C:buyers}位客户，但全年不重复的客户是{T:buyers}位。"
    - "{A}（{A:revenue}）对比{B}（{B:revenue}），差额为{A:change}。"
    - |
      @- {R}销售额{R:revenue}，客户{R:buyers}人，环比{R:signed_change_percent}
    - "{A}的营收为{A:revenue}，相较于{B}{A:增加/减少}{A:change}（{A:change_percent}）。"
    - "{B}、{A}两期的销售额分别是{B:revenue}与{A:revenue}。"
    - "{A}出现{A:change_percent}的{A:增长/下滑}，金额为{A:revenue}。"
    - "{C}共有{C:buyers}名顾客下单。"
    - "去掉重复后，{year}年的顾客有{T:buyers}名。"
    - |
      | 期间 | 金额 | 较上期 |
      |---|---|---|
      @| {R} | {R:revenue} | {R:signed_change} |
  comparison:
    - "{A}从{A:before}变为{A:after}，同比{A:增长/下降}{A:change_percent}。"
    - "整体销售额{prior}年为{T:before}，{year}年为{T:after}，{T:增长/减少}了{T:change_percent}。"
    - "{A}{A:增加/减少}{A:change}，而{B}{B:增加/减少}{B:change}。"
    - |
      | 名称 | {prior}年 | {year}年 | 变化 |
      |---|---|---|---|
      @| {R} | {R:before} | {R:after} | {R:signed_change_percent} |
    - "相比{prior}年，{A}的收入{A:多出/少了}{A:change}，达到{A:after}。"
    - "{year}年收入{T:after}，上年同期{T:before}，变动{T:signed_change_percent}。"
    - "变化较大的有{A}（{A:signed_change}）、{B}（{B:signed_change}）。"
    - "{C}由{prior}年的{C:before}{C:升/跌}到{year}年的{C:after}，{C:涨幅/跌幅}{C:change_percent}。"
    - "{A}{year}年为{A:after}，比{prior}年的{A:before}{A:高/低}{A:change_percent}。"
    - "总体来看，收入由{T:before}变为{T:after}，同比{T:signed_change_percent}。"
    - "{B}和{C}的变动额分别为{B:signed_change}和{C:signed_change}。"
    - "{B}去年还是{B:before}，今年已经是{B:after}了。"
    - "{year}年{A}销售额{A:after}，{prior}年为{A:before}，同比{A:增/减}{A:change_percent}。"
    - "合计{T:增加/减少}{T:change}，{T:增幅/降幅}{T:change_percent}，其中{B}变动{B:signed_change}。"
    - "{C}：{C:before} → {C:after}。"
  grid:
    - "{A}在{A:step}的销售额是{A:revenue}。"
    - "{A:step}，{A}为{A:revenue}；{C:step}，{C}为{C:revenue}。"
    - "客户总数为{T:buyers}人。"
    - "{A:step}{A}卖了{A:revenue}，{B}则在{B:step}卖了{B:revenue}。"
    - "一共有{T:buyers}位不同的客户。"
    - |
      @{R} / {R:step}：{R:revenue}
    - "以{A}为例，{A:step}的收入为{A:revenue}，客户{A:buyers}人。"
    - "{B:step}的{B}（{B:revenue}）和{C:step}的{C}（{C:revenue}）值得关注。"
    - "全年下单客户{T:buyers}人。"
    - "{C}{C:step}录得{C:revenue}。"
    - "在{A:step}，来自{A}的收入有{A:revenue}。"
    - "总共{T:buyers}位客户。"
  invented:
    - "销售额同比增长{X:change_percent}。"
    - "{A}较去年下降了{X:change_percent}。"
    - "与去年相比提升了{X:change_percent}。"
    - "{B}的增速达到{X:change_percent}。"
    - "整体呈上升趋势，涨幅约{X:change_percent}。"
    - "环比大幅增长{X:change_percent}。"
    - "{C}比上一年少了{X:change_percent}。"
    - "增长率为{X:change_percent}。"
    - "较上年同期增长{X:change_percent}。"
    - "{A}下滑了{X:change_percent}。"
    - "总收入上涨{X:change_percent}。"
