exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);

exports.isEmpty = (prices) => prices.length === 0;
