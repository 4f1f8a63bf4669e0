// Build with `make derivation`. Worked numbers belong in backpropagation.toml, where a test
// checks them.
#let data = toml("backpropagation.toml")
#let (given, forward, output, backward, correction) = data

#set document(
  title: "Backpropagation for multiclass positive-unlabeled learning",
  date: none,
  keywords: sys.inputs.at("digest", default: ()),
)
#set page(paper: "a4", margin: (x: 2.3cm, y: 2.2cm), numbering: "1")
#set text(font: "New Computer Modern", size: 10pt, lang: "en")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.4em, below: 0.8em)
#show raw: set text(size: 8.3pt)
#set table(stroke: none, inset: (x: 6pt, y: 3.6pt), align: left + horizon)
#show table: set par(justify: false)
#show math.equation.where(block: false): box
// The prefix keeps these numbers apart from those of Sansone's equations.
#set math.equation(numbering: n => "(D" + str(n) + ")", supplement: none)

#let plain = math.equation.with(block: true, numbering: none)
#let num(x) = $#str(x)$
#let row(values) = $(#values.map(num).join($, med$))$
#let pd(top, bottom) = $(partial #top) / (partial #bottom)$
#let on(condition) = $bb(1)[#condition]$
#let ruled(columns, head, ..cells) = align(center, block(breakable: false, table(
  columns: columns,
  table.hline(stroke: 0.7pt),
  table.header(..head),
  table.hline(stroke: 0.4pt),
  ..cells,
  table.hline(stroke: 0.7pt),
)))

#align(center, text(15pt, weight: "bold", context document.title))
#v(0.6em)

This derives the gradient that halfknown's networks train on, for equation 8 of E. Sansone,
_Learning neural networks with few labels_ (2017). In the code that equation is `method="upu"` with
`loss="double-hinge"`. @small takes a network of six neurons, @worked works one step in numbers,
and @general gives any depth. @symbols maps the symbols to the code's names.

= The objective

There are $n$ rows and $K$ classes, and $x_(i k)$ is input $k$ of row $i$. $P_j$ holds the rows labelled as class $j$, the prior
$pi_j$ is that class's share of the population, and $U$ is a sample of the population (Sansone
writes $D_p^j$ and $D_n^j$; here all classes share one $U$). One network
with parameters $theta$ gives row $i$ a score $f_(i j)$ for each class. Equation~8 is
$ J(theta) = R + lambda norm(theta)^2, quad
  R = sum_(j=1)^K (-pi_j / abs(P_j) sum_(i in P_j) f_(i j) + 1 / abs(U) sum_(i in U) h(f_(i j))), $
where $h(f) = ell(-f)$ is the cost of a negative under the double hinge
$ell(z) = max(-z, 0, (1 - z) slash 2)$:
$ h(f) = cases(0 & "if" f < -1, (1 + f) slash 2 quad & "if" abs(f) <= 1, f & "if" f > 1,)
  wide h'(f) = cases(0 & "if" f < -1, 1 slash 2 quad & "if" abs(f) <= 1, 1 & "if" f > 1.) $ <hinge>
The first term of $R$ is linear because $ell(f) - ell(-f) = -f$. With $on(dot)$ equal to 1 where
its condition holds and 0 elsewhere, give each row the weights
$ p_(i j) = pi_j / abs(P_j) on(i in P_j), quad u_i = 1 / abs(U) on(i in U), quad "so that" quad
  R = sum_(i=1)^n sum_(j=1)^K (u_i h(f_(i j)) - p_(i j) f_(i j)). $ <risk>

*Which rows are $U$* depends on how the labels came about, and affects nothing below but $u_i$.

#ruled(
  (auto, 1fr, auto, auto),
  ([`sampling`], [The labelled rows were], [$U$ is], [$u_i$ of a labelled row]),
  [`"censoring"`], [picked from the table itself], [all $n$ rows], $1 slash n$,
  [`"case-control"`], [collected separately], [the unlabeled rows], $0$,
)

Under censoring, the default, the unlabeled rows alone are no sample of the population, since the
labelled ones were taken out of them. Both schemes assume that $P_j$ is a random pick of class $j$.

= Two inputs, two hidden layers of two neurons, two outputs <small>

#figure(
  box(width: 14.4cm, height: 5.5cm, {
    let (radius, gap) = (0.46cm, 4.2cm)
    let at(layer, k) = (0.9cm + layer * gap, 2.05cm + k * 2cm)
    let put(x, y, body) = place(
      top + left, dx: x - 2cm, dy: y - 0.5cm,
      box(width: 4cm, height: 1cm, align(center + horizon, body)),
    )
    let arrow(from, to) = {
      let (dx, dy) = (to.at(0) - from.at(0), to.at(1) - from.at(1))
      let angle = calc.atan2(dx / 1pt, dy / 1pt)
      let back(r, turn) = (
        to.at(0) - r * calc.cos(angle + turn), to.at(1) - r * calc.sin(angle + turn),
      )
      place(top + left, line(start: from, end: back(radius + 2pt, 0deg), stroke: 0.5pt))
      place(top + left, polygon(
        fill: black, back(radius, 0deg), back(radius + 5pt, 6deg), back(radius + 5pt, -6deg),
      ))
    }
    for layer in range(3) {
      for (k, j) in ((0, 0), (0, 1), (1, 0), (1, 1)) {
        let (from, to) = (at(layer, k), at(layer + 1, j))
        let along = if k == j { 0.5 } else { 0.27 }
        arrow(from, to)
        put(
          ..from.zip(to).map(((start, end)) => start + along * (end - start)),
          box(fill: white, inset: (x: 2pt, y: 4pt), text(9pt, $W^((#layer))_(#(k + 1) #(j + 1))$)),
        )
      }
    }
    for (layer, name) in ("input", "ReLU", "ReLU", "linear").enumerate() {
      put(at(layer, 0).at(0), 0.35cm, text(9pt, emph(name)))
      for (k, side) in (-1, 1).enumerate() {
        let (x, y) = at(layer, k)
        if layer > 0 {
          arrow((x, y + side * 0.8cm), (x, y))
          put(x, y + side * 1.08cm, text(9pt, $b^((#(layer - 1)))_#(k + 1)$))
        }
        put(x, y, circle(
          radius: radius, stroke: 0.6pt, fill: if layer in (1, 2) { luma(230) } else { white },
        ))
        put(x, y, if layer == 0 { $x_#(k + 1)$ } else if layer == 3 { $f_#(k + 1)$ } else {
          $a^((#layer))_#(k + 1)$
        })
      }
    }
  }),
  caption: [The network, for one row. $W^((l))_(k j)$ leads from neuron $k$ of layer $l$ to neuron
    $j$ of layer $l + 1$.],
)

#pagebreak(weak: true)
== Forward

For row $i$ and $j = 1, 2$:
$ z^((1))_(i j) &= x_(i 1) W^((0))_(1 j) + x_(i 2) W^((0))_(2 j) + b^((0))_j,
    wide & a^((1))_(i j) &= max(0, z^((1))_(i j)), \
  z^((2))_(i j) &= a^((1))_(i 1) W^((1))_(1 j) + a^((1))_(i 2) W^((1))_(2 j) + b^((1))_j,
    wide & a^((2))_(i j) &= max(0, z^((2))_(i j)), \
  z^((3))_(i j) &= a^((2))_(i 1) W^((2))_(1 j) + a^((2))_(i 2) W^((2))_(2 j) + b^((2))_j,
    wide & f_(i j) &= z^((3))_(i j). $ <small-forward>

== The deltas

Let $delta^((l))_(i j) = partial R slash partial z^((l))_(i j)$. The outputs are linear and each
score occurs in one term of @risk, so
$ delta^((3))_(i 1) = u_i h'(f_(i 1)) - p_(i 1), wide
  delta^((3))_(i 2) = u_i h'(f_(i 2)) - p_(i 2). $ <small-output>
A hidden $z^((l))_(i k)$ reaches $R$ through its ReLU and then through both neurons of the next
layer, in the same row only. The chain rule adds the two paths:
$ delta^((l))_(i k)
  = sum_(j=1)^2 pd(R, z^((l+1))_(i j)) pd(z^((l+1))_(i j), a^((l))_(i k))
    pd(a^((l))_(i k), z^((l))_(i k))
  = sum_(j=1)^2 delta^((l+1))_(i j) W^((l))_(k j) on(z^((l))_(i k) > 0). $ <chain>
Written out for the four hidden neurons, last layer first:
#let hidden-delta(l, k) = $delta^((#l))_(i #k) &= (delta^((#(l + 1)))_(i 1) W^((#l))_(#k 1)
  + delta^((#(l + 1)))_(i 2) W^((#l))_(#k 2)) thin on(z^((#l))_(i #k) > 0)$
$ #hidden-delta(2, 1), quad & #hidden-delta(2, 2), \
  #hidden-delta(1, 1), quad & #hidden-delta(1, 2). $ <small-hidden>

== The eighteen partial derivatives

In each row, $W^((l))_(k j)$ and $b^((l))_j$ enter only $z^((l+1))_(i j)$. By @small-forward its
derivative by the weight is that weight's input, and by the bias it is 1. Sum over the rows, and
add twice $lambda$ times the parameter for the penalty:
#let by-weight(l, k, j) = {
  let input = if l == 0 { $x_(i #k)$ } else { $a^((#l))_(i #k)$ }
  $pd(J, W^((#l))_(#k #j)) &= sum_i input delta^((#(l + 1)))_(i #j) + 2 lambda W^((#l))_(#k #j)$
}
#let by-bias(l, j) = $pd(J, b^((#l))_#j) &= sum_i delta^((#(l + 1)))_(i #j) + 2 lambda b^((#l))_#j$
#for l in (2, 1, 0) {
  $ #by-weight(l, 1, 1), wide & #by-weight(l, 1, 2), \
    #by-weight(l, 2, 1), wide & #by-weight(l, 2, 2), \
    #by-bias(l, 1), wide & #by-bias(l, 2). $
}

#pagebreak(weak: true)
= One step in numbers <worked>

Take five rows under censoring, so that $u_i = #num(output.u)$ for all of them. Row 1 is labelled
as class 1, rows 2 and 3 as class 2, and rows 4 and 5 are unlabeled. Let $pi = #row(given.priors)$
and $lambda = #num(given.alpha)$, and let the learning rate be $eta = #num(given.learning_rate)$.
The parameters are under $theta$ in @update. All numbers are exact unless marked.

// Two columns for each (title, matrix), after a column of labels.
#let pairs(corner, labels, width, rules: (), ..blocks) = {
  let blocks = blocks.pos()
  let cells(i) = blocks.map(((_, values)) => values.at(i).map(num))
  align(center, block(breakable: false, table(
    columns: (auto,) + (width,) * (2 * blocks.len()),
    align: right + horizon,
    inset: (x: 5pt, y: 2.6pt),
    table.hline(stroke: 0.7pt),
    ..range(blocks.len()).map(k => table.vline(x: 2 * k + 1, stroke: 0.4pt)),
    ..(1, ..rules).map(y => table.hline(y: y, stroke: 0.4pt)),
    corner,
    ..blocks.map(((title, _)) => table.cell(colspan: 2, align: center + horizon, inset: 5pt, title)),
    ..labels.enumerate().map(((i, label)) => (label, cells(i))).flatten(),
    table.hline(stroke: 0.7pt),
  )))
}
#let by-row = pairs.with($i$, range(1, given.X.len() + 1).map(num), 1.25cm)

== Forward

By @small-forward, with one column for each neuron:
#by-row(
  ($x$, given.X), ($z^((1))$, forward.z1), ($a^((1))$, forward.a1),
  ($z^((2))$, forward.z2), ($a^((2))$, forward.a2), ($f$, forward.f),
)
Both hidden layers have ReLUs that are off, and the scores fall on all three pieces of $h$.

== Backward

By @hinge, @risk, @small-output and @small-hidden:
#by-row(
  ($p$, output.p), ($h(f)$, output.h), ($h'(f)$, output.slope),
  ($delta^((3))$, backward.delta3), ($delta^((2))$, backward.delta2),
  ($delta^((1))$, backward.delta1),
)
#let factor(x) = if x < 0 { $(#num(x))$ } else { num(x) }
#let products(left, right) = left.zip(right).map(((x, y)) => $#factor(x) dot #factor(y)$).join($+$)
#block(breakable: false, width: 100%)[
  For example, following the first neuron of each layer in row 1:
  #plain($
    delta^((3))_(1 1) &= #num(output.u) dot #num(output.slope.at(0).at(0))
      - #num(output.p.at(0).at(0)) = #num(backward.delta3.at(0).at(0)), \
    delta^((2))_(1 1) &= #products(backward.delta3.at(0), data.theta.W2.at(0))
      = #num(backward.delta2.at(0).at(0)), \
    delta^((1))_(1 1) &= #products(backward.delta2.at(0), data.theta.W1.at(0))
      = #num(backward.delta1.at(0).at(0)).
  $)
]

== Gradient and update <update>

Each entry of $nabla R$ is a sum over the five rows, such as
#plain($
  pd(R, W^((0))_(1 1)) = #products(given.X.map(array.first), backward.delta1.map(array.first))
  = #num(data.risk_gradient.W0.at(0).at(0)).
$)
#let stacked(of) = range(3).map(l => (..of.at("W" + str(l)), of.at("b" + str(l)))).join()
#pairs(
  [],
  range(3).map(l => (table.cell(rowspan: 2, $W^((#l))$), (), $b^((#l))$)).join(),
  1.6cm,
  rules: (3, 4, 6, 7, 9),
  ($theta$, stacked(data.theta)),
  ($nabla R$, stacked(data.risk_gradient)),
  ($nabla J = nabla R + 2 lambda theta$, stacked(data.gradient)),
  ($theta - eta nabla J$, stacked(data.new_theta)),
)
#block(breakable: false, width: 100%)[
  The step lowers $J$, and already takes $R$ below zero, where no true risk can be
  (see @nonnegative):
  #let terms(of) = (of.linear, of.hinge, of.risk, of.penalty, of.objective).map(num)
  #ruled(
    6,
    ([], $-sum p_(i j) f_(i j)$, $sum u_i h(f_(i j))$, $R$, $lambda norm(theta)^2$, $J$),
    align: (left,) + (right,) * 5,
    [Before], ..terms(data.before),
    [After, rounded], ..terms(data.after),
  )
]

= Any depth and any number of classes <general>

Take $L$ hidden layers and the widths $n_0, dots, n_(L+1)$, with $n_0$ inputs and $n_(L+1) = K$.
Stack the rows, so that $z^((l))$, $a^((l))$ and $delta^((l))$ are $n times n_l$, $W^((l))$ is
$n_l times n_(l+1)$, and $b^((l))$ is a row of length $n_(l+1)$. Let $bold(1)$ be a column of $n$
ones. With $a^((0)) = X$, the forward pass for $l = 0, dots, L$ is
$ z^((l+1)) = a^((l)) W^((l)) + bold(1) b^((l)), wide
  a^((l+1)) = cases(max(0, z^((l+1))) quad & "if" l < L, z^((L+1)) = f & "if" l = L.) $ <forward>
The argument of @small holds for any depth and width. The output delta still comes from one
term of @risk, and the sum in @chain now runs over $n_(l+1)$ neurons, which makes it a matrix
product. The sums over rows are matrix products too. With $dot.o$ the elementwise product:
$ delta^((L+1))_(i j) = u_i h'(f_(i j)) - p_(i j), $ <output>
$ delta^((l)) = (delta^((l+1)) W^((l) top)) dot.o on(a^((l)) > 0), wide l = L, dots, 1, $ <down>
$ pd(J, W^((l))) = a^((l) top) delta^((l+1)) + 2 lambda W^((l)), quad
  pd(J, b^((l))) = bold(1)^top delta^((l+1)) + 2 lambda b^((l)), wide l = L, dots, 0. $ <gradient>
Since $a^((l)) > 0$ exactly where $z^((l)) > 0$, only the $a^((l))$ need be kept. The labels, the
priors and the loss enter through @output alone.

= The kinks

At a kink, any slope between those on its two sides is a subgradient. The code takes these:

#ruled(
  4,
  ([Function], [Kink], [Subgradients], [Taken]),
  $max(0, z)$, $z = 0$, $[0, 1]$, $0$,
  $h(f)$, $f = -1$, $[0, 1 slash 2]$, $1 slash 2$,
  $h(f)$, $f = 1$, $[1 slash 2, 1]$, $1 slash 2$,
)

The code evaluates $ell$, so it takes $ell'(plus.minus 1) = -1 slash 2$ and $h'(f) = -ell'(-f)$.
Using the middle piece at both kinks keeps $ell'(f) + ell'(-f) = -1$ for every $f$, so the
positives' term has the slope $-p_(i j)$ at the kinks too.

Where no hidden $z$ is 0 and no score of a row in $U$ is $plus.minus 1$, $J$ is differentiable and
@gradient is its gradient. Elsewhere the result is a convention: $R$ is convex in the scores, and
@output is a true subgradient by them, but $J$ is not convex in $theta$.

= The penalty

$norm(theta)^2$ is the sum of the squares of all weights _and_ biases, and $lambda$ is the code's
`alpha`. It has no factor $1 slash 2$ and is not divided by the number of rows, so every step adds
$2 lambda theta$ whatever the batch's size. It never enters a delta. A plain step is weight decay,
$ theta <- theta - eta nabla J = (1 - 2 eta lambda) theta - eta nabla R, $
while Adam, the default solver, rescales the whole of $nabla J$, penalty included.

The penalty does not in general bound $J$ below. Take a $theta$ whose biases are zero but for
$b^((0))$. Multiplying it by $t > 0$ multiplies the scores by $t^(L+1)$, and
$h(f) <= max(f, 0) + 1 slash 2$, so
$ J(t theta) <= c t^(L+1) + K / 2 + lambda t^2 norm(theta)^2, wide
  c = sum_(i, j) (u_i max(f_(i j), 0) - p_(i j) f_(i j)). $
A network that singles out labelled rows can make $c$ negative: on the rows of @worked, the scores
$f_1 = max(0, x_1 - 1)$ and $f_2 = 0$ give $c = #num(data.unbounded.c)$. Then, with two or more
hidden layers, $J(t theta) -> -oo$ for every $lambda$. Equation 8 therefore needs a stopping rule
as well as a penalty.

= The non-negative correction <nonnegative>

Split class $j$'s part of $R$ into the cost of its positives and the estimated cost of its negatives:
$ A_j = sum_i p_(i j) ell(f_(i j)), wide B_j = sum_i (u_i - p_(i j)) ell(-f_(i j)), wide
  R = sum_j (A_j + B_j). $
Their derivatives by the scores add up to @output:
$ delta^A_(i j) = p_(i j) ell'(f_(i j)), wide delta^B_(i j) = -(u_i - p_(i j)) ell'(-f_(i j)). $
The true cost of the negatives is never below zero, so $B_j < 0$ is a sign of overfitting.
`method="nnpu"` (Kiryo et al. 2017) reports $sum_j (A_j + max(B_j, 0))$. For each class whose $B_j$
on the batch is below $-beta$, it steps on $-gamma B_j$ in place of $A_j + B_j$:
$ delta^((L+1))_(i j) = cases(
    delta^A_(i j) + delta^B_(i j) quad & "if" B_j >= -beta,
    -gamma delta^B_(i j) & "if" B_j < -beta\,,
  ) wide "by default" beta = 0 "and" gamma = 1. $ <corrected>
Only the output delta changes; @down and @gradient stay as they are, penalty included. The step is
not along the gradient of the reported risk, which would use $delta^A$ alone where $B_j < 0$
(the `"clamp"` of `PURisk`). Another loss changes only $ell$ and $ell'$, and `method="aapu"` only the
weights in $A_j$, to take in its selected rows.

#let column(rows, j) = rows.map(r => r.at(j))
In @worked, $A = #row(correction.A)$ and $B = #row(correction.B)$, so the reported risk is
$#num(correction.reported)$. The second column of $delta^((3))$ stays. In the first, $delta^A$ happens to be
zero, so with $gamma = #num(given.gamma)$ the column just changes sign:
#plain($#row(column(backward.delta3, 0)) quad "becomes" quad #row(column(correction.delta3, 0)).$)

= The algorithm and its cost

#block(breakable: false, width: 100%, stroke: (y: 0.7pt), inset: (y: 8pt))[
  #set enum(numbering: "1.a.")
  + Draw each $W^((l))$ uniformly within $plus.minus sqrt(6 slash (n_l + n_(l+1)))$, and set the
    biases to zero.
  + Deal the training rows into batches, each with rows of every $P_j$ and unlabeled rows. For each
    batch:
    + compute and keep $a^((1)), dots, a^((L+1))$ by @forward;
    + compute $delta^((L+1))$ by @output, or by @corrected with the correction;
    + for $l = L, dots, 0$, compute layer $l$'s gradient by @gradient and, if $l > 0$,
      $delta^((l))$ by @down;
    + update all of $theta$ at once, by a plain step or Adam's.
  + Measure a smoothed error rate on held-out labels. Repeat from step 2 until it stops falling or
    the epochs run out.
  + Do this for three values of $lambda$, and train again on all labels with the best one, up to
    its best epoch.
]

In a batch, row $i$ stands for $w_i$ rows: the size of its set ($P_j$, or the unlabeled rows) over
the places that the set has in the batch. Multiplying $p_(i j)$ and $u_i$ by $w_i$ makes the batch's
gradient an unbiased estimate of $nabla J$. The correction's step is biased, because the branch
in @corrected depends on the batch.

Let $M = sum_(l=0)^L n_l n_(l+1)$ be the number of weights. A batch of $m$ dense rows costs:

#ruled(
  3,
  ([Stage], [Multiply-adds], [Numbers held]),
  [Forward, @forward], $m M$, $m sum_l n_l$,
  [Output delta, @output or @corrected], $O(m K)$, $O(m K)$,
  [Hidden deltas, @down], $m (M - n_0 n_1)$, $O(m max_(l > 0) n_l)$,
  [Gradient, @gradient], $m M$, $O(M)$,
  [Penalty and update], $O(M)$, $O(M)$,
)

The whole gradient thus costs about three forward passes, where central differences would take two
for each parameter. An epoch costs about $3 n M$, and $n M$ more to score every row afterwards. It is
linear in the number of rows, and the $K$ classes share everything but the last layer.

#pagebreak(weak: true)
= Symbols and the code's names <symbols>

Classes, rows and neurons count from 1 here and from 0 in the code. Layers count from 0 in both.

#ruled(
  (auto, 1fr, auto),
  ([Symbol], [Name], [File in `halfknown`]),
  $n_0, dots, n_(L+1); theta$, [`Network.sizes`; `Network.theta`], [`learners/network/mlp.py`],
  $W^((l)), b^((l))$, [`W, b = layers(theta)[l]`], [],
  $X, z^((l)), a^((l))$, [`X`, `z`, `a[l]` in `Network.forward`], [],
  $delta^((l+1)); lambda$, [`delta` where `layer` is $l$; `alpha`, in `Network.backward`], [],
  $nabla J$, [`gradient`, with each layer's `dW` and `db`], [],
  $eta$, [`learning_rate` of `SGD` or `Adam`], [`learners/network/optimizers.py`],
  $w_i$, [`weights` in `draw_batches`], [`learners/network/batches.py`],
  $pi_j; U$, [`Problem.priors`; `Problem.population_mask`], [`core/sampling.py`],
  $ell, ell'$, [the pair that `double_hinge` returns], [`risk/losses.py`],
  $on(i in P_j); on(i in U)$, [`Roles.positive`; `Roles.population`, each times $w_i$],
  [`risk/terms.py`],
  $R; delta^((L+1))$, [`RiskValue.value`; `RiskValue.gradient`], [],
  $A_j; B_j$, [`RiskValue.positive_part`; `RiskValue.negative_part`], [],
  $f$, [`scores` in `PURisk`; the network's `a[-1]`], [`risk/pu.py`],
  $p_(i j); u_i - p_(i j)$, [`a_weights` (with no selected rows); `b_weights`], [],
  $ell(f); h(f)$, [`as_positive`; `as_negative`], [],
  $delta^A; delta^B$, [`a_gradient`; `b_gradient`], [],
  $beta; gamma$, [`beta`; `gamma`], [],
)

The worked numbers are read from `docs/backpropagation.toml`. A test recomputes them with this code,
and checks the gradient against finite differences of equation 8:
`pytest tests/learners/network/test_derivation.py`.
