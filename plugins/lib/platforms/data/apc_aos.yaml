# APC's network management cards.
terminal:
  like: base_plain
  more_errors: '(?m)^E1\d\d: .*'
