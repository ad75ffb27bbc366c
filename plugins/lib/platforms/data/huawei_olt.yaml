terminal:
  like: huawei_smartax
