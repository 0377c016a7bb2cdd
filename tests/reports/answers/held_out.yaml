# Model-written phrasings that were kept back until the check was tuned. writer.py explains the slots.
en:
  ranking:
    - "Sure! For {year}, {A} comes out on top of these with {A:revenue}, which makes up {A:share} of revenue."
    - "{B} contributed {B:revenue} to a total of {T:revenue}, placing it at number {B:rank}."
    - "Here is how they compare: {A} earned {A:revenue} and {C} earned {C:revenue}."
    - "There were {A:buyers} buyers for {A} but {C:buyers} for {C}."
    - "The revenue of {B} stands at {B:revenue} (share: {B:share})."
    - "{A} and {C} are worth a look. The former made {A:revenue}, the latter {C:revenue}."
    - "We had {T:buyers} paying customers between {year}-01-01 and {year}-12-31."
    - "A share of {A:share} puts {A} above {B}, whose share is {B:share}."
    - "Further down the list, {C} adds {C:revenue}, equal to {C:share} of the whole."
    - "Leading the pack are {A} with {A:revenue}, {B} with {B:revenue}, and {C} with {C:revenue}."
    - |
      Results (revenue, then share):
      @- {R} → {R:revenue}, {R:share}
    - |
      | Position | Group | Revenue | Unique buyers | Share |
      |---|---|---|---|---|
      @| {R:rank} | {R} | {R:revenue} | {R:buyers} | {R:share} |
      | | Overall | {T:revenue} | {T:buyers} | |
  series:
    - "{A} delivered {A:revenue} — {A:change_percent} {A:stronger/weaker} than {B}."
    - "Revenue stood at {B:revenue} in {B} before {A:rising/falling} to {A:revenue} in {A}."
    - "The change in {A} was {A:signed_change}, or {A:signed_change_percent}."
    - "Some {C:buyers} people bought in {C}, out of {T:buyers} for the entire year."
    - "Following {B}'s {B:revenue}, sales {A:advanced/retreated} {A:change_percent} in {A}."
    - "Annual revenue: {T:revenue}. Distinct customers: {T:buyers}."
    - |
      @{R}: {R:revenue} | {R:signed_change_percent}
  comparison:
    - "{A}'s sales were {A:after} in {year}, {A:up/down} from {A:before} in {prior}."
    - "Taken together, revenue {T:grew/shrank} by {T:change} ({T:change_percent}) to {T:after}."
    - "{B} shows a {B:change_percent} {B:gain/loss}, and {C} a {C:change_percent} {C:gain/loss}."
    - |
      | Group | Revenue {prior} | Revenue {year} | % change |
      |---|---|---|---|
      @| {R} | {R:before} | {R:after} | {R:signed_change_percent} |
  grid:
    - "{A} took {A:revenue} in {A:step}, and {B} took {B:revenue} in {B:step}."
    - "The {C:step} figure for {C} came to {C:revenue}."
    - "That is across {T:buyers} separate customers."
  invented:
    - "Revenue is trending up {X:change_percent}."
    - "For {A}, that means {X:change_percent} more than a year ago."
    - "It has dropped {X:change_percent} since then."
zh:
  ranking:
    - "好的，{year}年{A}的销售额达到{A:revenue}，占比为{A:share}。"
    - "其中{A}贡献{A:revenue}，{B}贡献{B:revenue}，{C}贡献{C:revenue}。"
    - "{B}以{B:share}的份额排第{B:rank}，对应金额{B:revenue}。"
    - "{A}比{C}卖得多，{A}有{A:revenue}，{C}仅{C:revenue}。"
    - "当年的购买客户总计{T:buyers}人，销售总额{T:revenue}。"
    - "至于{C}，它有{C:buyers}位客户，带来{C:revenue}的收入。"
    - "{A}和{B}的占比各是{A:share}和{B:share}。"
    - |
      明细：
      @（{R:rank}）{R}——{R:revenue}，{R:share}
    - |
      | 类别 | 销售额 | 销售占比 | 购买人数 |
      |---|---|---|---|
      @| {R} | {R:revenue} | {R:share} | {R:buyers} |
      | 汇总 | {T:revenue} | 100% | {T:buyers} |
  series:
    - "{A}卖出{A:revenue}，跟{B}比{A:涨/跌}了{A:change_percent}。"
    - "{B}为{B:revenue}，随后{A}{A:升/降}至{A:revenue}。"
    - "{A}的环比变化是{A:signed_change}，即{A:signed_change_percent}。"
    - "{C}的活跃买家为{C:buyers}人；按全年去重计算则是{T:buyers}人。"
    - |
      @* {R}：{R:revenue}，较上期{R:signed_change}
  comparison:
    - "{A}在{year}年卖了{A:after}，而{prior}年是{A:before}。"
    - "总销售额同比{T:增长/下降}{T:change_percent}，为{T:after}。"
    - "{B}同比{B:增长/下降}{B:change_percent}，{C}同比{C:增长/下降}{C:change_percent}。"
  grid:
    - "{A}的{A:step}销售额：{A:revenue}。"
    - "{B:step}里{B}有{B:buyers}位客户，消费{B:revenue}。"
    - "涉及客户{T:buyers}位。"
  invented:
    - "业绩比去年好，增长了{X:change_percent}。"
    - "{B}同比减少{X:change_percent}。"
    - "涨幅在{X:change_percent}左右。"
