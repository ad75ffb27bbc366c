terminal:
  like: huawei
